"""Plain shunt faults on a feeder with many inverters, in a time that grows no faster than their number.

The model and its iteration are those of ../inverter_iteration.py. There, each round multiplies the inverters' changes
by a dense matrix. Here it solves the sparse network that joins them, for many cases in each vector instruction.

It works on wide vectors (numerics/simd_wide.py) in two ways. For the model, one holds a run of inverters in one case.
For the network, one holds a node in each of the cases in hand, which are called columns.

reduction.py  that network: Y, with the nodes between the inverters eliminated
coupling.py   what is worked out once for each condition
rounds.py     one round of the iteration, for one case and for the network
solve.py      the loop over the cases
"""
