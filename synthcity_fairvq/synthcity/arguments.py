"""The constructor arguments of the plugins that ours replace. Those that we spell alike need no entry."""

from __future__ import annotations

_OF_EVERY_PLUGIN = "compress_dataset sampling_patience sampling_strategy strict"
_OF_CTGAN = """
    generator_n_layers_hidden generator_n_units_hidden generator_nonlin generator_dropout generator_opt_betas
    discriminator_n_layers_hidden discriminator_n_units_hidden discriminator_nonlin discriminator_dropout
    discriminator_opt_betas discriminator_n_iter weight_decay clipping_value lambda_gradient_penalty encoder
    encoder_max_clusters dataloader_sampler patience patience_metric n_iter_print n_iter_min adjust_inference_sampling
"""
_OF_DDPM = """
    num_timesteps gaussian_loss_type scheduler callbacks log_interval print_interval model_type model_params
    dim_embed continuous_encoder cont_encoder_params validation_size validation_metric
"""

COUNTERPARTS = {"n_iter": "epochs", **dict.fromkeys(f"{_OF_EVERY_PLUGIN} {_OF_CTGAN} {_OF_DDPM}".split())}
