"""Proofs that limits contradict each other.

A proof has a matrix C of order n + 1 for each limit, such that the limit implies  tr(C diag(S, 1)) >= 0.
Their sum is negative semidefinite and not zero, as far as the zeros or the basis let S see it, so no positive
definite S meets them all.
"""

import numpy as np

from convexdet._core.base.monitor import Monitor
from convexdet._inputs import FloatArray
from convexdet.covariance.feasibility import least_shift, size_form
from convexdet.covariance.matrices import rescaled, symmetric_part
from convexdet.covariance.system import LEADING, ONE, SHIFT, System


def bordered(A: FloatArray, constant: float) -> FloatArray:
    """The C that stands for  tr(A S) + constant >= 0."""
    C = np.pad(A, (0, 1))
    C[-1, -1] = constant
    return C


def proof_from_multipliers(system: System, count: int, monitor: Monitor) -> FloatArray:
    """The proof for an infeasible system of ``count`` limits, from the multipliers of its least shift."""
    system.require_positive_one()
    *matrix_cones, row_cone = least_shift(system, monitor).cones
    n = system.structure.n
    proof = np.zeros((count, n + 1, n + 1))
    row_weights = row_cone.proving_dual()
    force = row_weights @ np.array(system.rows) - system.unit(SHIFT)
    for block, cone in zip(system.blocks, matrix_cones, strict=True):
        Z = cone.proving_dual().reshape(cone.degree, -1)
        A = block.sign * symmetric_part(Z if block.T is None else block.T @ Z @ block.T.T)
        form = system.linear_form(A)
        form[:LEADING] = np.tensordot(block.constants, Z)
        force += form
        if block.owner is not None:
            proof[block.owner] += bordered(A, form[ONE])
    # The equalities were eliminated. Their multipliers are what balances the other forces.
    normals = np.array([*(source.row for source in system.given_equalities), size_form(system)])
    equality_weights = np.linalg.lstsq(normals.T, -force, rcond=None)[0]
    for sources, weights in ((system.given_rows, row_weights), (system.given_equalities, equality_weights)):
        for source, weight in zip(sources, weights[:-1], strict=True):
            proof[source.owner] += weight * bordered(source.M, source.row[ONE])
    return rescaled(proof, np.append(system.scale, 1.0))
