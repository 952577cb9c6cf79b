description: Removes what seeds/takedowns.csv lists, with its copies.

vars:
  takedown_threshold: 0.7  # the estimated Jaccard similarity from which a text goes with one that is listed

models:
  +enabled: "{{ seed_has_rows('takedowns') }}"

roles:
  takedown_list: takedowns
  taken_down: taken_down
