"""Convert a config's tokenizer settings, and the files that they list, to what a release stores."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from lexmill.config.tokenizer import TokenizerSettings
from lexmill.config.tokenizer_kinds import VERBATIM_KINDS
from lexmill.errors import LexmillError
from lexmill.release_format.schemas import StoredSettings
from lexmill.text.blocklist import create_blocklist_rules, create_verbatim_blocklist_rules, read_blocklist
from lexmill.text.engines import pad_frequencies
from lexmill.text.patterns import UNKNOWN
from lexmill.text.pre_tokenizer import PreTokenizer
from lexmill.text.preprocess import Preprocessor
from lexmill.text.rule_definitions import create_rules
from lexmill.text.rules import TokenizerRules, apply_default_rules
from lexmill.text.simplification_rules import protect_words
from lexmill.text.token_files import Replacement, read_replacements, read_stop_words, resolve_replacements
from lexmill.text.user_dictionary import read_entries, split_entries


def create_stored_settings(settings: TokenizerSettings, language: str) -> tuple[StoredSettings, list[str]]:
    """Return the settings, with `rules` and without paths, and the user dictionaries' forced entries."""
    paths = settings.get_listed_paths()
    values = settings.resolve_for_language(language).model_dump(mode="json", exclude={*paths, "phrases"})
    rules = create_rules(values)
    rules |= _read_blocklist_rules(paths["blocklist_files"], values, rules)
    preprocessor = Preprocessor(values, apply_default_rules(rules))
    entries = read_entries(paths["user_dicts"], preprocessor.normalize_text)
    replacements = [replacement for path in paths["replacement_files"] for replacement in read_replacements(path)]
    # One test of all words is faster than one for each, but a blocked id matches only an entire text.
    if values["kind"] == "ids" or preprocessor.contains_personal_data("\n".join(entries.words)):
        entries = entries.exclude_words(preprocessor.contains_personal_data)
    if values["simplify"]:
        rules["simplification"] = protect_words(rules["simplification"], entries.words)
    # Only jieba can weight an entry.
    frequencies, forced_words = split_entries(entries) if values["kind"] == "jieba" else ({}, entries.words)
    if frequencies:
        rules["word_frequencies"] = pad_frequencies(frequencies, sum(entries.frequencies))
    forced_words = list(map(preprocessor.normalize_spelling, forced_words))
    preprocessor = Preprocessor(values, apply_default_rules(rules))  # With the dictionaries' protected words.
    if replacements := [item for item in replacements if not _has_personal_data(preprocessor, item.source)]:
        forced_words += _list_split_sources(replacements, values, rules, preprocessor)
        rules["replacements"] = resolve_replacements(replacements, partial(_normalize_entry, preprocessor))
    if stop_words := _read_stop_words(paths["stop_word_files"], values["kind"], forced_words, preprocessor):
        rules["stop_words"] = stop_words
    return values | {"rules": rules}, list(map(str.lower, forced_words)) if values["lowercase"] else forced_words


def _normalize_entry(preprocessor: Preprocessor, entry: str) -> str:
    """A release stores entries as text, so personal data in one becomes the unknown token."""
    return UNKNOWN if _has_personal_data(preprocessor, entry) else preprocessor.normalize_word(entry)


def _has_personal_data(preprocessor: Preprocessor, entry: str) -> bool:
    return preprocessor.contains_personal_data(preprocessor.normalize_text(entry))


def _list_split_sources(
    replacements: list[Replacement], settings: StoredSettings, rules: TokenizerRules, preprocessor: Preprocessor
) -> list[str]:
    """Return the sources, such as `e-mail`, that would never be one token unless they are forced entries."""
    if settings["kind"] in VERBATIM_KINDS:
        return []
    pre_tokenizer = PreTokenizer(
        settings | {"keep_punctuation": True}, apply_default_rules(rules), preprocessor, (), None
    )
    sources = {" ".join(preprocessor.preprocess_text(replacement.source).split()) for replacement in replacements}
    return [source for source in sources if pre_tokenizer.count_words(source) > 1]


def _read_stop_words(
    paths: Iterable[Path], kind: str, forced_words: list[str], preprocessor: Preprocessor
) -> list[str]:
    forced_tokens, stop_words = set(map(preprocessor.normalize_word, forced_words)), set()
    for path in paths:
        for line_number, entry in read_stop_words(path):
            token = _normalize_entry(preprocessor, entry)
            if len(entry.split()) > 1 and kind not in VERBATIM_KINDS and token not in (UNKNOWN, *forced_tokens):
                hint = "write one stop word per line; to remove a phrase, also list it in `user_dicts`"
                raise LexmillError(f"{entry[:40]!r} has a space", hint, file=path, line=line_number)
            stop_words.add(token)
    return sorted(stop_words - {"", UNKNOWN})


def _read_blocklist_rules(paths: Iterable[Path], settings: StoredSettings, rules: TokenizerRules) -> TokenizerRules:
    preprocessor = Preprocessor(settings, apply_default_rules(rules))
    words = [preprocessor.normalize_text(word) for path in paths for word in read_blocklist(path)]
    if settings["simplify"]:  # In a Traditional line, conversion also changes a name such as 沈思豪.
        words += list(map(preprocessor.simplifier.convert_text, words))
    if not words:
        return {}
    if settings["kind"] == "ids":
        return {"blocklist": create_verbatim_blocklist_rules(map(preprocessor.normalize_word, words))}
    return {"blocklist": create_blocklist_rules(words)}
