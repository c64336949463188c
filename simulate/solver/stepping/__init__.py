"""Records in which something is not linear: an arc, a pole that opens, a core that saturates.

The network stays linear, so only its few nonlinear ports are stepped in time, against the network's response at them.

ports.py        what a port is, and the one law that every kind obeys. Start here
stepped.py      how a record is put together
quadrature.py   the time step, and the complex frequencies that give the network's response to one step
responding.py   that response, for a run of cases
responses.py    the network at each frequency, as the ports and the meters see it
leaks.py        a path to earth for the islands that have almost none
poles.py        ports in series with a conductor
alike.py        cases that have equally many ports, from their responses to their spectra
readings.py     what the ports' inputs do to the meters
convolution.py  what the ports' past does to their present
conduction.py   one step: which ports conduct, and how much
states.py       what is kept of each port from step to step, and how its windows of time begin and end
"""
