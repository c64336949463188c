"""The healthy network: its admittance matrix, its load flow, and its Thevenin equivalent.

network.py joins the steps, for a batch of conditions (operating.py):

    what is live       topology.py, distances.py; cutting.py cuts long lines into sections
    what is earthed    neutrals.py
    the matrix Y       stamp_table.py and terms.py lay it out; nodal.py numbers it; earthing.py makes it regular;
                       admittance.py gives its values, and impedance_errors.py their errors; assembly.py makes it for
                       a SIMD vector of conditions, and factorises it in the two stages of stages.py
    the load flow      loadflow.py and iteration.py, with flow_arrays.py, flow_factors.py, anderson.py, load_model.py
                       and sources.py; prefault.py holds the result
    taps and banks     controls.py, with regulator.py, capacitor_bank.py, sensing.py and control_queue.py
    where faults fall  places.py
    what they meet     thevenin.py
"""
