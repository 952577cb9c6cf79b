"""See what a threshold costs, and why a document went. Each step could be a notebook's cell.

etl init my_corpus
python examples/try_thresholds.py my_corpus
"""

import sys

import etl

project = etl.Project(sys.argv[1], quiet=True)

# Only the first build cleans and scores. The last leaves the project's own value in place.
for vars in ({"min_words": 250}, {}):
    results = project.build("filtered", vars=vars).to_pylist()
    kept = next(result["rows"] for result in results if result["name"] == "filtered")
    print(f"{vars or 'project.yml'} keeps {kept} documents")

lost = project.query("select doc_id from dropped where model = 'filtered' order by doc_id")
(first,) = project.why(lost["doc_id"][0].as_py()).to_pylist()
print(f"{lost.num_rows} are dropped, such as {first['id']}: {first['reason']}")
