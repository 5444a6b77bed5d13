from dataclasses import fields, replace

import numpy as np
import pytest

import absa
from absa import InputError
from absa.cli import cli
from absa.config.settings import OPTIONS, FeatureConfig, Needs, Settings
from absa.training.job import Job
from absa.training.options import check_options


def test_each_setting_is_an_option_of_both_commands_and_is_documented():
    for command in ("fit", "compare"):
        assert OPTIONS.keys() <= {option.name for option in cli.commands[command].params}
    assert all(f"{name}: " in absa.fit.__doc__ for name in OPTIONS)


def test_every_field_of_the_features_decides_their_key(tiny_bert):
    job = Job.plan(check_options({"encoder": tiny_bert}), {}, None)

    def key(**changes):
        return replace(
            job, settings=replace(job.settings, features=replace(job.settings.features, **changes))
        ).features_key

    names = [one.name for one in fields(FeatureConfig) if one.name != "needs"]
    keys = {key(), key(needs=Needs()), *(key(**{name: "other"}) for name in names)}
    assert len(keys) == len(names) + 2
    assert replace(job, settings=job.settings.updated(epochs=9, seed=1, fusion="sum")).features_key == key()


@pytest.mark.parametrize("model", ["kgan", "kagrmn", "plain"])
def test_a_manifest_has_only_its_own_models_settings_and_gives_them_back(model, tiny_bert):
    settings = Job.plan(check_options({"encoder": tiny_bert, "model": model}), {}, None).settings
    assert Settings.from_flat(settings.flat()) == settings
    assert ("views" in settings.flat(), "steps" in settings.flat()) == (model == "kgan", model == "kagrmn")


def test_values_take_their_fields_types():
    given = {
        "epochs": "3",
        "learning_rate": np.float32(0.5),
        "tagger": "false",
        "Model": "PLAIN",
        "seed": None,
    }
    assert check_options(given) == {"epochs": 3, "learning_rate": 0.5, "tagger": False, "model": "plain"}
    for options, message in [
        ({"epoch": 3}, "Unknown setting 'epoch'"),
        ({"epochs": 2.5}, "--epochs cannot be 2.5"),
    ]:
        with pytest.raises(InputError, match=message):
            check_options(options)
