name: standard
description: The machinery behind the ten models of a new project. Each folder here is one feature.
