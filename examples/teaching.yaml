# The textbook CBOW and skip-gram on two sentences. `love` and `like` have the same context words, so each becomes
# the other's nearest neighbor:
#   snakemake --cores 2 --configfile examples/teaching.yaml
#   lexmill similar releases/teaching/latest/cbow love

corpora:
  - name: teaching
    language: en
    sources: [{path: examples/teaching.txt}]
    min_count: 1
    holdout: 0
    evaluation: []

models:
  - {name: cbow, kind: cbow, objective: softmax, vector_size: 3, window: 2, alpha: 0.05, epochs: 200}
  - {name: skipgram, kind: skipgram, objective: softmax, vector_size: 3, window: 2, alpha: 0.05, epochs: 200}
