import numba
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import fftconvolve

from faultsweep.simulate.solver.numerics.simd_rows import Grouping
from faultsweep.simulate.solver.stepping.convolution import BLOCK_STEPS, earlier_in_block, new_history, pass_on


@numba.njit
def from_earlier_steps(history):
    outputs = np.empty_like(history.past)
    for step in range(outputs.shape[1]):
        if step and step % BLOCK_STEPS == 0:
            pass_on(history, step)
        for port in range(len(outputs)):
            in_block = earlier_in_block(history.weights, history.inputs, port, step)
            outputs[port, step] = in_block - history.past[port, step]
    return outputs


@settings(max_examples=8)
@given(st.integers(1, 1200), st.integers(1, 3), st.integers(0, 2**32))
def test_the_levels_count_each_earlier_step_once(blocks, ports, seed):
    steps, random = BLOCK_STEPS * blocks, np.random.default_rng(seed)
    history = new_history(ports, steps, Grouping(in_vectors=False))
    history.weights[:] = random.normal(size=history.weights.shape)
    history.inputs[:] = random.normal(size=history.inputs.shape)
    history.past[:] = 0
    whole = fftconvolve(history.weights, history.inputs[None], axes=-1).sum(axis=1)[:, :steps]
    np.testing.assert_allclose(from_earlier_steps(history), whole - history.weights[..., 0] @ history.inputs, atol=1e-8)
