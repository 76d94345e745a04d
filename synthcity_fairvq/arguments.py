"""The constructor arguments of the generators that ours replace, and what becomes of each."""

from __future__ import annotations

import difflib
import inspect
from collections.abc import Callable, Mapping
from typing import Any, Literal

from synthcity_fairvq.notices import notify

Host = Literal["synthcity", "sdv"]


def _ignored(names: str) -> dict[str, None]:
    return dict.fromkeys(names.split())


# Our name for each, or None where it has no counterpart. Those that we spell alike (lr, batch_size...) need no entry.
COUNTERPARTS: dict[Host, dict[str, str | None]] = {
    "synthcity": {
        "n_iter": "epochs",
        # Every plugin
        **_ignored("compress_dataset sampling_patience sampling_strategy strict"),
        # ctgan
        **_ignored(
            """generator_n_layers_hidden generator_n_units_hidden generator_nonlin generator_dropout generator_opt_betas
            discriminator_n_layers_hidden discriminator_n_units_hidden discriminator_nonlin discriminator_dropout
            discriminator_opt_betas discriminator_n_iter weight_decay clipping_value lambda_gradient_penalty encoder
            encoder_max_clusters dataloader_sampler patience patience_metric n_iter_print n_iter_min
            adjust_inference_sampling"""
        ),
        # ddpm
        **_ignored(
            """num_timesteps gaussian_loss_type scheduler callbacks log_interval print_interval model_type model_params
            dim_embed continuous_encoder cont_encoder_params validation_size validation_metric"""
        ),
    },
    "sdv": {
        "generator_lr": "lr",
        "enable_gpu": "device",
        **_ignored(
            """embedding_dim generator_dim discriminator_dim generator_decay discriminator_lr discriminator_decay
            discriminator_steps log_frequency pac enforce_min_max_values enforce_rounding"""
        ),
    },
}


def _keywords(function: Callable[..., Any]) -> list[str]:
    return [name for name, each in inspect.signature(function).parameters.items() if each.kind is each.KEYWORD_ONLY]


def translate(host: Host, arguments: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Sort a host's constructor arguments into those of `Synthesizer` and those of its `fit`."""
    from synthcity_fairvq.synthesizer import Synthesizer  # not at the top: every user of Synthcity imports this module

    of_model, of_fit = _keywords(Synthesizer), _keywords(Synthesizer.fit)
    ours = {name: name for name in (*of_model, *of_fit)} | COUNTERPARTS[host]
    kept: dict[str, Any] = {}
    for name, value in arguments.items():
        if name not in ours:
            near = difflib.get_close_matches(name, ours, n=1)
            raise TypeError(f"There is no argument {name!r}." + (f" Did you mean {near[0]!r}?" if near else ""))
        if (counterpart := ours[name]) in kept:
            both = " and ".join(each for each in arguments if ours.get(each) == counterpart)
            raise TypeError(f"{both} set the same thing: give only one.")
        if counterpart:
            kept[counterpart] = (None if value else "cpu") if name == "enable_gpu" else value
    if ignored := [name for name in arguments if ours[name] is None]:
        notify(f"These arguments do not apply to this generator, and are ignored: {', '.join(ignored)}.")
    return {name: kept[name] for name in of_model if name in kept}, {
        name: kept[name] for name in of_fit if name in kept
    }
