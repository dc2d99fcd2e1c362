"""Texts and shortcuts for tests that run several nights."""

import codecs

import numpy as np

KN3 = {"name": "kn", "kind": "kneser_ney", "order": 3}


def make_markov_sentences(count, seed=0, word_count=200):
    """Each word has four possible successors, so word order carries most of the information."""
    successors = np.random.default_rng(99).integers(word_count, size=(word_count, 4))
    rng = np.random.default_rng(seed)
    columns = [rng.integers(word_count, size=count)]
    for _ in range(11):
        columns.append(successors[columns[-1], rng.integers(4, size=count)])
    return [" ".join(f"w{word}" for word in row) for row in np.transpose(columns)]


def make_junk(count, seed=0):
    return [codecs.encode(line, "rot13") for line in make_markov_sentences(count, 100 + seed)]


def start_project(project, models=(KN3,), line_count=1500, **corpus):
    project.configure(models, **corpus)
    project.write("a.txt", make_markov_sentences(line_count))
    assert project.run().succeeded


def run_night(project):
    project.run()
    return project.corpus_status["state"]


def list_failed_gates(project):
    return sorted({gate["name"] for gate in project.newest_manifest["gates"] if gate["status"] == "failed"})
