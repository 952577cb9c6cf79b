"""`etl browse`: a local web app in which to find, read and judge the documents of a build."""
