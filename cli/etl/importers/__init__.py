"""Turn a recipe of Data-Juicer or Dataverse into a project. `mappings/` says what each operator becomes."""
