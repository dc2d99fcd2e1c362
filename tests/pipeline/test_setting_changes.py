def test_a_changed_list_of_files_is_named_without_its_redacted_paths(project):
    assert project.run().succeeded
    (project.directory / "terms.txt").write_text("quick pay\n", "utf-8")
    project.configure(tokenizer={"user_dicts": ["terms.txt"]}, min_count=2)
    assert project.run().succeeded
    assert set(project.corpus_status["changes"]) == {"tokenizer.user_dicts edited", "min_count: 1 -> 2"}
