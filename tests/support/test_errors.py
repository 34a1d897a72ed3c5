from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import BaseModel, ValidationError, field_validator

from engrain.support.errors import (
    UserError,
    first_fault,
    naming_flags,
    option,
    require_extra,
    suggest,
)


class Order(BaseModel):
    amounts: list[int] = []
    name: str = ""

    @field_validator("name")
    @classmethod
    def _refuse(cls, name):
        raise ValueError("it is taken")


def test_messages_say_what_to_do():
    assert suggest("papr", ["paper", "direct"]) == "did you mean 'paper'?"
    with pytest.raises(UserError, match=r"needs no_such_module.*\[local\]"):
        require_extra("local", "json", "no_such_module")


@pytest.mark.parametrize(
    ("given", "within", "skip", "clause"),
    [
        ({"amounts": [1, None, None]}, (), 0, "`amounts.1`: Input should be a valid integer"),
        ({"amounts": [None]}, ("orders", 3), 1, "`orders.3.0`: Input should be a valid integer"),
        ({"name": "a"}, (), 0, "`name`: it is taken"),
        ({"name": "a"}, (), 1, "it is taken"),
    ],
)
def test_the_first_fault_is_a_clause_with_its_place(given, within, skip, clause):
    with pytest.raises(ValidationError) as raised:
        Order.model_validate(given)
    assert first_fault(raised.value, *within, skip=skip) == clause


def test_a_setting_is_a_flag_on_every_thread_of_a_command_and_else_a_keyword():
    with naming_flags({"base_url": "--base-url"}), ThreadPoolExecutor(1) as pool:
        assert list(pool.map(option, ["base_url", "seed"])) == ["--base-url", "`seed`"]
    with pytest.raises(UserError), naming_flags({"base_url": "--base-url"}):
        raise UserError
    assert option("base_url") == "`base_url`"
