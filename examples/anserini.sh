# Indexes snapshot.db with Anserini, which needs Java 21. run.txt then lists the posts that match
# "too early". Run it with sh, in the snapshot's folder.
set -e
mkdir anserini && threadslice export --format anserini --out anserini/posts.jsonl
python3 -m venv v && v/bin/pip install --no-deps pyserini==1.2.0
JAR=$(ls v/lib/*/site-packages/pyserini/resources/jars/*.jar)
java -cp $JAR io.anserini.index.IndexCollection -collection JsonCollection \
  -input anserini -index index -threads 1
printf '1\ttoo early\n' > topics.tsv
java -cp $JAR io.anserini.search.SearchCollection -index index \
  -topics topics.tsv -topicReader TsvInt -bm25 -output run.txt
