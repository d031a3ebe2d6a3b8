"""Sparse linear programs of common structures. Each is feasible and bounded, with about ``rows`` rows."""

import numpy as np
from scipy import sparse

from benchmarks.lp_peers import LP


def incidence(tails, heads, nodes):
    """Outflow less inflow at each node."""
    arcs = np.arange(len(tails))
    entries = np.repeat([1.0, -1.0], len(arcs)), (np.append(tails, heads), np.tile(arcs, 2))
    return sparse.csc_array(entries, shape=(nodes, len(arcs)))


def grid_arcs(side):
    """Both ways between the neighbors of a square grid."""
    node = np.arange(side * side).reshape(side, side)
    first, second = np.append(node[:-1], node[:, :-1]), np.append(node[1:], node[:, 1:])
    return np.append(first, second), np.append(second, first)


def scattered(rng, rows, columns, per_column):
    """Ones in random places, where a few may add up."""
    places = rng.integers(rows, size=columns * per_column), np.repeat(np.arange(columns), per_column)
    return sparse.csc_array((np.ones(columns * per_column), places), shape=(rows, columns))


def cheapest_flow(rng, A):
    capacity = rng.integers(5, 50, A.shape[1])
    supply = A @ np.floor(capacity * rng.random(len(capacity)) * (rng.random(len(capacity)) < 0.3))
    return LP(rng.integers(1, 100, len(capacity)), A, supply, supply, 0, capacity)


def grid_flow(rng, rows):
    side = int(rows**0.5)
    return cheapest_flow(rng, incidence(*grid_arcs(side), side * side))


def random_flow(rng, rows):
    """A network without small separators: its factor is dense, and its bases are trees."""
    tails = rng.integers(rows, size=5 * rows)
    return cheapest_flow(rng, incidence(tails, (tails + rng.integers(1, rows, len(tails))) % rows, rows))


def transport(rng, rows):
    side = rows // 2
    sources, sinks = rng.random((2, side, 2))
    ones, identity = np.ones((1, side)), sparse.eye(side)
    A = sparse.vstack([sparse.kron(identity, ones), sparse.kron(ones, identity)])
    mass = rng.dirichlet(np.full(side, 5.0), 2).ravel()
    return LP(((sources[:, None] - sinks) ** 2).sum(axis=2).ravel(), A, mass, mass)


def multicommodity(rng, rows, goods=8):
    side = int((rows / (goods + 4)) ** 0.5)
    network = incidence(*grid_arcs(side), side * side)
    arcs = network.shape[1]
    flows = rng.integers(1, 10, (goods, arcs)) * (rng.random((goods, arcs)) < 0.1)
    supply, capacity = (network @ flows.T).T.ravel(), flows.sum(axis=0) + rng.integers(1, 4, arcs)
    A = sparse.vstack([sparse.block_diag([network] * goods), sparse.hstack([sparse.eye(arcs)] * goods)])
    costs = rng.uniform(1, 10, arcs) * rng.uniform(0.8, 1.2, (goods, arcs))
    return LP(costs.ravel(), A, np.append(supply, np.full(arcs, -np.inf)), np.append(supply, capacity))


def staircase(rng, rows, goods=30, machines=10):
    """Production over many periods, with stock carried forward and costly purchases."""
    periods = rows // (goods + machines)
    each, made = sparse.eye(periods), sparse.eye(periods * goods)
    recipe = sparse.eye(goods) - sparse.triu(scattered(rng, goods, goods, 3), 1) * 0.2
    hours = scattered(rng, machines, goods, 2) * rng.lognormal(0, 1, goods)
    stock = sparse.kron(sparse.eye(periods, k=-1) - each, sparse.eye(goods))
    A = sparse.bmat([[sparse.kron(each, recipe), stock, made], [sparse.kron(each, hours), None, None]])
    A = A.tocsr()
    A.eliminate_zeros()
    demand = (rng.gamma(2, 50, (periods, goods)) * (1.5 + np.sin(np.arange(periods) / 5))[:, None]).ravel()
    capacity = np.tile(hours @ np.full(goods, 200.0), periods)
    costs = np.repeat([5, 0.3, 60], len(demand)) * rng.uniform(0.5, 1.5, 3 * len(demand))
    return LP(costs, A, np.append(demand, np.full(len(capacity), -np.inf)), np.append(demand, capacity))


def set_cover(rng, rows):
    A = sparse.hstack([scattered(rng, rows, 10 * rows, 8).sign(), sparse.eye(rows)])
    return LP(np.append(rng.integers(1, 100, 10 * rows), np.full(rows, 100)), A, 1, np.inf, 0, 1)


def two_stage(rng, rows, plants=40, demands=20):
    """Capacities bought before a scenario is known: their columns meet every scenario."""
    scenarios = rows // (plants + demands)
    routes = 3 * plants
    use, serve = sparse.kron(sparse.eye(plants), np.ones((1, 3))), scattered(rng, demands, routes, 1)
    recourse = sparse.bmat([[-use, None], [serve, sparse.eye(demands)]])
    available = [
        sparse.diags(rng.uniform(0.5, 1, plants), 0, (plants + demands, plants)) for _ in range(scenarios)
    ]
    A = sparse.hstack([sparse.vstack(available), sparse.block_diag([recourse] * scenarios)]).tocsr()
    A.eliminate_zeros()
    needed = np.hstack([np.zeros((scenarios, plants)), rng.lognormal(3, 0.5, (scenarios, demands))])
    running = np.append(rng.uniform(1, 5, routes), np.full(demands, 50)) / scenarios
    return LP(np.append(rng.uniform(2, 6, plants), np.tile(running, scenarios)), A, needed.ravel(), np.inf)


def median_regression(rng, rows):
    """Free columns: two factors with many levels, and three covariates that fill their columns."""
    levels = [scattered(rng, rows // size, rows, 1).T for size in (20, 200)]
    design = sparse.hstack([*levels, sparse.csc_array(rng.normal(size=(rows, 3)) * [1, 100, 0.01])])
    n, y = design.shape[1], design @ rng.normal(size=design.shape[1]) + rng.standard_t(2, rows)
    A = sparse.hstack([design, sparse.eye(rows), -sparse.eye(rows)])
    return LP(np.repeat([0, 1], [n, 2 * rows]), A, y, y, np.repeat([-np.inf, 0], [n, 2 * rows]))


def potentials(rng, rows):
    """Free variables under limits on their differences: four rows to a column."""
    side = int((rows / 4) ** 0.5)
    A = incidence(*grid_arcs(side), side * side).T
    return LP(-A.T @ rng.exponential(size=A.shape[0]), A, -np.inf, rng.uniform(1, 10, A.shape[0]), -np.inf)


def facility_location(rng, rows, sites=40):
    """Each assignment is limited by how far its site is open, which is very degenerate."""
    clients = rows // sites
    distance = np.linalg.norm(rng.random((clients, 1, 2)) - rng.random((sites, 2)), axis=2)
    opened = sparse.vstack([sparse.eye(sites)] * clients)
    served = sparse.kron(sparse.eye(clients), np.ones((1, sites)), "csr")
    A = sparse.bmat([[opened, -sparse.eye(clients * sites)], [None, served]])
    counts = [clients * sites, clients]
    costs = np.append(rng.uniform(0.01, 0.03, sites) * clients, distance)
    return LP(costs, A, np.repeat([0, 1], counts), np.repeat([np.inf, 1], counts), 0, 1)


def packing(rng, rows):
    """No structure at all."""
    A = scattered(rng, rows, 2 * rows, 5)
    A.data = rng.uniform(0.1, 1, A.nnz)
    return LP(-rng.uniform(0.5, 1.5, 2 * rows), A, -np.inf, rng.uniform(1, 2, rows))


def decision_process(rng, rows, actions=4, discount=0.95):
    """How often each action is taken in each state, where an action leads to five random states."""
    moves = scattered(rng, rows, actions * rows, 5)
    moves.data = rng.random(moves.nnz)
    leaving = sparse.kron(sparse.eye(rows), np.ones((1, actions)), "csc")
    return LP(-rng.random(actions * rows), leaving - discount * moves / moves.sum(axis=0), 1, 1)


def vertex_cover(rng, rows):
    """A row for each edge of a random graph. Its vertices are half-integral, and very degenerate."""
    nodes = rows // 4
    tails = rng.integers(nodes, size=rows)
    edges = abs(incidence(tails, (tails + rng.integers(1, nodes, rows)) % nodes, nodes)).T
    return LP(rng.integers(1, 100, nodes), edges, 1, np.inf, 0, 1)


def side_constraints(rng, rows, budgets=10):
    """A network with a few full rows."""
    flow = grid_flow(rng, rows)
    use = rng.random((budgets, len(flow.c)))
    lower = np.append(flow.row_lower, np.full(budgets, -np.inf))
    upper = np.append(flow.row_upper, 0.15 * use @ flow.upper)
    return LP(flow.c, sparse.vstack([flow.A, use]), lower, upper, 0, flow.upper)


def shifts(rng, rows):
    """Staff for each period, from shifts of 8 to 19 periods in a row, or from dear single ones."""
    lengths = rng.integers(8, 20, 6 * rows)
    shift, hour = np.nonzero(np.arange(20) < lengths[:, None])
    periods = (rng.integers(rows, size=len(lengths))[shift] + hour) % rows
    on_duty = sparse.csc_array((np.ones(len(shift)), (periods, shift)), shape=(rows, len(lengths)))
    costs = np.append(lengths * rng.uniform(0.9, 1.3, len(lengths)), np.full(rows, 20))
    return LP(costs, sparse.hstack([on_duty, sparse.eye(rows)]), rng.integers(3, 30, rows), np.inf)


def power_law(rng, rows):
    """A few rows and columns hold most of the entries, as in a graph with hubs. The optimum is planted."""
    columns, entries = 2 * rows, 10 * rows
    places = (rows * rng.random(entries) ** 3).astype(int), (columns * rng.random(entries) ** 2).astype(int)
    A = sparse.csc_array((rng.normal(size=entries), places), shape=(rows, columns))
    x, is_equation = rng.random(columns) * (rng.random(columns) < 0.3), rng.random(rows) < 0.2
    binds = is_equation | (rng.random(rows) < 0.5)
    y = np.where(is_equation, rng.normal(size=rows), -rng.random(rows)) * binds
    limits = A @ x + rng.random(rows) * ~binds
    return LP(A.T @ y + rng.random(columns) * (x == 0), A, np.where(is_equation, limits, -np.inf), limits)


FAMILIES = {  # with the rows of a middling instance
    grid_flow: 10_000,
    random_flow: 5_000,
    transport: 400,
    multicommodity: 5_000,
    staircase: 20_000,
    set_cover: 1_000,
    two_stage: 20_000,
    median_regression: 10_000,
    potentials: 20_000,
    facility_location: 20_000,
    packing: 1_000,
    decision_process: 1_000,
    vertex_cover: 20_000,
    side_constraints: 5_000,
    shifts: 3_000,
    power_law: 3_000,
}
