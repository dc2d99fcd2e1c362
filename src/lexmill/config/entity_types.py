"""The types of personal data that can be masked. Consumers import this, so it does not import pydantic."""

from typing import Literal, get_args

EntityType = Literal["email", "phone", "chinese_id", "ssn", "credit_card", "iban", "ip_address", "url", "secret"]
ENTITY_TYPES: tuple[EntityType, ...] = get_args(EntityType)
