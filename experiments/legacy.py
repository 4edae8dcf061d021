"""What a run hands on to one that starts from it."""

from typing import NamedTuple, Self

from nearglue.agent_side.champion import check_same_spaces
from nearglue.contract import TaskSpec
from nearglue.controller import Controller
from nearglue.errors import NearglueError
from nearglue.experiments.run_folder import RunFolder, RunRecord
from nearglue.protocol.connection import Message
from nearglue.settings import Settings

_CHOSEN_BY_TASK = "episodes", "selection_episodes"


class Legacy(NamedTuple):
    path: str
    record: RunRecord
    spec: TaskSpec
    state: Message

    @classmethod
    def read(cls, folder: RunFolder) -> Self:
        record, champion, state = folder.read_record(), folder.read_champion(), folder.read_checkpoint()[1]
        if not isinstance(champion, tuple) or state is None:
            raise NearglueError(f"{folder.path} holds no search for a controller, so no run can start from it")
        return cls(str(folder.path), record, champion[1], state)

    @property
    def settings(self) -> Settings:
        return {name: value for name, value in self.record.agent_settings.items() if name not in _CHOSEN_BY_TASK}

    def hand_to(self, controller: Controller) -> None:
        check_same_spaces(self.spec, controller.spec)
        controller.inherit(self.state)
