# The Penn Treebank from Mikolov's simple-examples archive, with its standard splits. It is research data.
# The archive's MD5 is 30177ea32e27c525793142b6bf2c8e2d. Add its `sha256:` to skip the conditional request on each run.

corpora:
  - name: ptb
    language: en
    tokenizer: {kind: whitespace, normalize: false}
    min_count: 1
    deduplicate: false
    sources:
      - &archive
        url: https://dataset.bj.bcebos.com/imikolov%2Fsimple-examples.tgz
        credit: "Penn Treebank: Marcus, Santorini and Marcinkiewicz 1993, as prepared by Mikolov"
        research_only: true
        member: simple-examples/data/ptb.train.txt
        split: train
      - {<<: *archive, member: simple-examples/data/ptb.valid.txt, split: valid}
      - {<<: *archive, member: simple-examples/data/ptb.test.txt, split: test}

models:
  - {name: cbow, kind: cbow}
  - {name: skipgram, kind: skipgram}
  - {name: nnlm, kind: nnlm}
  - {name: kn5, kind: kneser_ney, order: 5, prune: [0]}  # Published results keep every n-gram.
  - {name: mix, kind: mixture, of: [nnlm, kn5]}
