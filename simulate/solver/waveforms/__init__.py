"""Faults and other events as sampled waves, by the numerical Laplace transform.

transient.py        how a record is put together. Start here
sampling.py         the time base, and the recorder's filter
laplace.py          the transform: its complex frequencies and its window
sections.py         long lines, cut into short π sections
passive.py          loads and negative elements, as R, L and C that cannot run away
passive_network.py  those two together, in a batch of conditions
network_view.py     that network, solved at each complex frequency
spectra.py          the loop over the frequencies
spans.py            or, for a few cases, over a few frequencies in each span of the band
rational.py         the functions that then give the frequencies in between
fault_closings.py   what a fault adds to the readings at one frequency
splitting.py        the Thevenin impedance inside a section, capacitance included
part_closings.py    what a capacitor bank or a load that is switched in adds
samples.py          from spectra back to time
"""
