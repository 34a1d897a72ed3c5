from contextlib import closing

import pytest

from engrain import jevman, learn
from engrain.jevman.training.features import teacher_actions
from engrain.jevman.training.learn import TEACHER
from engrain.jevman.training.simulator import MazeSimulator
from engrain.learn.simulator.trials import Trials

pytestmark = pytest.mark.slow


def test_the_teachers_program_is_the_teacher_in_the_sandbox_and_out_of_it():
    expected = jevman.practice_scores(teacher_actions, range(6)).tolist()
    with closing(learn.Scorers()) as scorers:
        trials, code = Trials(MazeSimulator(), scorers, range(6)), TEACHER.read_text()
        assert trials.is_arithmetic(code)
        assert trials.fixed_scores(code).tolist() == expected
        assert trials.fixed_scores(f"import os\n{code}").tolist() == expected
        assert trials.feedback(code).count("a ghost caught") == 3
