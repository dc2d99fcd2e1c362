# Chinese Wikipedia's articles, without markup and in Simplified characters. The dump is several gigabytes.
# `latest` changes, so there is no checksum: each run sends a conditional request, and retrains on a new dump.

corpora:
  - name: wikipedia-zh
    language: zh
    min_count: 20
    sources:
      - url: https://dumps.wikimedia.org/zhwiki/latest/zhwiki-latest-pages-articles.xml.bz2
        credit: The contributors to Chinese Wikipedia (CC BY-SA)

models:
  - {name: skipgram, kind: skipgram, vector_size: 300}
