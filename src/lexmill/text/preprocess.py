"""Everything that happens to text before it is split: normalization, masking and the blocklist."""

import re

from lexmill.release_format.schemas import StoredSettings
from lexmill.sources.delimiters import escape_id
from lexmill.text.blocklist import Blocklist
from lexmill.text.normalize import normalize_unicode
from lexmill.text.patterns import join_words
from lexmill.text.rewriter import Rewriter
from lexmill.text.rules import TokenizerRules
from lexmill.text.scanning import CharacterScanner
from lexmill.text.segmented_text import join_segmented_lines
from lexmill.text.simplify import Simplifier


class Preprocessor:
    def __init__(self, settings: StoredSettings, rules: TokenizerRules) -> None:
        self._normalize, self._simplify = settings["normalize"], settings["simplify"]
        self._lowercase, self._has_ids = settings["lowercase"], settings["kind"] == "ids"
        character_map = rules.get("character_map", {})
        self._character_table = str.maketrans(character_map)
        self._mapped_character_scanner = CharacterScanner(re.compile, f"[{re.escape(''.join(character_map))}]")
        self.simplifier = Simplifier(rules["simplification"])
        self._segmented_line_rules = rules.get("segmented_lines")
        self._spelling_rewriter = Rewriter(rules["spelling"]) if "spelling" in rules else None
        self._masker = Rewriter(rules["masking"]) if "masking" in rules else None
        self._blocklist = Blocklist(rules["blocklist"]) if "blocklist" in rules else None

    def preprocess_text(self, text: str) -> str:
        text = self.normalize_text(text)
        if self._segmented_line_rules:
            text = join_segmented_lines(text, self._segmented_line_rules)
        text = self.normalize_spelling(self._masker.rewrite_text(text) if self._masker else text)
        return self._blocklist.replace_entries(text) if self._blocklist else text

    def apply_context_rules(self, text: str) -> str:
        """Apply only the rules that cross spaces. The caller normalizes each distinct pre-token, which is faster."""
        if self._blocklist:
            return self.preprocess_text(text)
        if self._masker:
            text = self._masker.rewrite_text(text, self._normalize_characters)
        return self.normalize_spelling(text)

    def normalize_text(self, text: str) -> str:
        text = self._normalize_characters(text)
        return self.simplifier.convert_traditional_lines(text) if self._simplify else text

    def normalize_spelling(self, text: str) -> str:
        return self._spelling_rewriter.rewrite_text(text) if self._spelling_rewriter else text

    def normalize_word(self, word: str) -> str:
        """Return a word or a phrase as one token."""
        word = self.normalize_spelling(self.normalize_text(escape_id(word) if self._has_ids else word))
        words = (word.lower() if self._lowercase else word).split()
        return words[0] if len(words) == 1 else join_words(words)

    def contains_blocked_word(self, text: str) -> bool:
        if not self._blocklist:
            return False
        return self._blocklist.contains_entry(self.normalize_word(text) if self._has_ids else text)

    def contains_personal_data(self, text: str) -> bool:
        return self.contains_blocked_word(text) or bool(self._masker and self._masker.rewrite_text(text) != text)

    def _normalize_characters(self, text: str) -> str:
        if self._character_table and not text.isascii() and self._mapped_character_scanner.create_searcher(text)(0):
            text = text.translate(self._character_table)
        return normalize_unicode(text) if self._normalize else text
