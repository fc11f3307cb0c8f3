"""What every model's preprocessor has: a knowledge base, an inventory and their tensors."""

import abc
from typing import Any, ClassVar, Generic, Self, TypeVar

import tensorflow as tf

from tf_dialog.errors import InputError
from tf_dialog.knowledge_base import KnowledgeBase
from tf_dialog.preprocessing.corpus import Data
from tf_dialog.preprocessing.inventory import Inventory
from tf_dialog.preprocessing.rewording import literal_values
from tf_dialog.text.delexicalizer import Delexicalizer
from tf_dialog.text.templates import Template

Tables = TypeVar("Tables", bound=tf.Module)


class BasePreprocessor(abc.ABC, Generic[Tables]):
    """Learns an `Inventory` from dialogs.

    It is no Keras layer or `tf.Module` on purpose: an export made with another knowledge base
    must not drag this one along.

    Args:
        knowledge_base: The entities known beforehand, if any.
        min_dialogs: A word, value or template is kept only if this many dialogs have it.
    """

    match_numbers: ClassVar[bool] = True

    def __init__(self, knowledge_base: KnowledgeBase | None = None, min_dialogs: int = 3):
        if min_dialogs < 1:
            raise InputError(f"min_dialogs must be at least 1, not {min_dialogs}")
        self.knowledge_base = knowledge_base or KnowledgeBase()
        self.min_dialogs = min_dialogs
        self._delexicalizer: Delexicalizer | None = None
        self._reworded: list[Template] = []
        self.inventory = Inventory()

    @property
    def inventory(self) -> Inventory:
        return self._inventory

    @inventory.setter
    def inventory(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._tables: Tables | None = None

    @property
    def tables(self) -> Tables:
        """The inventory as tensors. Owns every lookup table that the model's graph uses."""
        self._notice_rewording()
        if self._tables is None:
            if not self.inventory.templates:
                raise ValueError("The preprocessor knows no replies yet: call adapt() first")
            with tf.init_scope():
                self._tables = self._make_tables()
        return self._tables

    @property
    def delexicalizer(self) -> Delexicalizer:
        self._notice_rewording()
        if self._delexicalizer is None:
            with tf.init_scope():
                self._delexicalizer = self.make_delexicalizer(self.knowledge_base)
        return self._delexicalizer

    def make_delexicalizer(self, knowledge_base: KnowledgeBase) -> Delexicalizer:
        """Returns a delexicalizer for a knowledge base and what the logs added to it."""
        learned = KnowledgeBase(values=self.inventory.values, synonyms=self.inventory.synonyms)
        merged = KnowledgeBase.merge([knowledge_base, learned])
        delexicalizer = Delexicalizer(merged, self.match_numbers)
        self._fix_wording(delexicalizer, self.inventory.fixed_wording)
        return delexicalizer

    def _fix_wording(self, delexicalizer: Delexicalizer, learned: list[tuple[str, str]]) -> None:
        """Makes plain words of the values in learned phrases, and in the team's own wording."""
        delexicalizer.set_fixed_wording(learned)
        if own := [each.wording()[0] for each in self.inventory.templates if each.reworded]:
            delexicalizer.set_fixed_wording([*learned, *literal_values(own, delexicalizer)])

    def _notice_rewording(self) -> None:
        """Replies are reworded once a model is built, which is after its tensors were made."""
        reworded = [template for template in self.inventory.templates if template.reworded]
        if reworded != self._reworded:
            self._reworded, self._tables, self._delexicalizer = reworded, None, None

    def adapt(self, data: Data) -> None:
        """Adds what recurs in these training dialogs to the inventory."""
        self._learn(data)
        self._tables = None
        if not self.inventory.templates:
            raise InputError(
                f"No assistant reply occurs in at least {self.min_dialogs} of the training dialogs,"
                " so there is nothing to suggest. Give more dialogs, or lower --min_dialogs."
            )

    @abc.abstractmethod
    def _learn(self, data: Data) -> None:
        """Grows the inventory."""

    @abc.abstractmethod
    def _make_tables(self) -> Tables: ...

    def get_config(self) -> dict[str, Any]:
        # As strings, since Keras would walk through each of a million values.
        return {
            "knowledge_base": self.knowledge_base.to_json(),
            "inventory": self.inventory.to_json(),
            "min_dialogs": self.min_dialogs,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        arguments: dict[str, Any] = config | {
            "knowledge_base": KnowledgeBase.from_json(config["knowledge_base"])
        }
        inventory = Inventory.from_json(arguments.pop("inventory"))
        preprocessor = cls(**arguments)
        preprocessor.inventory = inventory
        return preprocessor
