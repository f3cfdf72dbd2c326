# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Seeded inputs for the models of export.py."""

import numpy as np


def sentence(tokens, batch=1):
    ids = np.random.default_rng(tokens).integers(1000, 30000, (batch, tokens))
    mask = np.ones_like(ids)
    mask[1:, tokens // 2 + 1:] = 0
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}


def picture(batch=1):
    return {"pixels": np.random.default_rng(batch).standard_normal((batch, 3, 224, 224), "f")}


def empty_cache(session):
    return {value.name: np.zeros((1, value.shape[1], 0, value.shape[3]), "f")
            for value in session.get_inputs() if value.name.startswith("past.")}


def continuation(tokens, past):
    """The decoder's inputs, but for the cache."""
    return {"input_ids": np.array([tokens]),
            "attention_mask": np.ones((1, past + len(tokens)), np.int64),
            "position_ids": np.arange(past, past + len(tokens))[None]}
