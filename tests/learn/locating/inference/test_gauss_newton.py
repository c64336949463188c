import numpy as np
import pytest
from validation.as_built import table_of
from validation.real_faults import OPEN

from faultsweep.learn import PROTECTION, locate
from faultsweep.learn.locating.inference.gauss_newton import GaussNewton
from learn.locating import forks


@pytest.mark.parametrize("evidence", ["sags", "amperes"])
def test_no_fit_claims_more_than_its_fault_gives(monkeypatch, evidence):
    """On these, one step promises a χ² of 8 where the fault that it reaches has 2,400."""
    converge, claimed, reached = GaussNewton.converge, [], []

    def recording(fitter, candidates, errors):
        fitted = converge(fitter, candidates, errors)
        claimed.extend(fitted.misfit.bounded)
        reached.extend(fitter.chi_squared(fitted.candidates, errors))
        return fitted

    monkeypatch.setattr(GaussNewton, "converge", recording)
    truth = forks.real_faults(OPEN)[:12] if evidence == "sags" else forks.faults()[:20]
    rng = np.random.default_rng(0)
    locate(forks.study(), table_of(truth, [forks.HEAD], PROTECTION, rng, evidence, services=forks.SERVICES))
    assert claimed and (np.array(reached) < 1.2 * np.array(claimed) + 2).all()
