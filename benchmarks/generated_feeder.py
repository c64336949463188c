"""A generated feeder in the manner of a North American utility's, as an OpenDSS script."""

import random

HEAD = """\
New Circuit.generated basekv=115 pu=1.02 mvasc3=2500 mvasc1=2200
New Transformer.sub buses=[sourcebus b0] conns=[delta wye] kvs=[115 12.47] kvas=[20000 20000] xhl=9 %loadloss=0.5
New RegControl.sub transformer=sub winding=2 vreg=123 band=2 ptratio=60 ctprim=900 r=2 x=3
New Linecode.trunk nphases=3 units=km rmatrix=[.21 | .10 .21 | .10 .10 .21] xmatrix=[.66 | .31 .64 | .24 .26 .65]
~ cmatrix=[9.3 | -3.0 9.8 | -1.2 -1.9 8.9]
New Linecode.overhead nphases=1 units=km rmatrix=[.83] xmatrix=[.84] cmatrix=[7.4]
New Linecode.cable nphases=1 units=km rmatrix=[.84] xmatrix=[.42] cmatrix=[150]
New Linecode.service nphases=1 units=km rmatrix=[.6] xmatrix=[.15] cmatrix=[0]
"""


def generated_feeder(buses=3000, inverters=0, seed=0):
    """A three-phase trunk with regulators and switched capacitors, single-phase laterals, and services with a load
    each. `inverters` of the services have PV, which together can give about a quarter of the load.
    """
    draw, script = random.Random(seed), [HEAD]
    trunk, laterals, services = buses // 5, buses * 3 // 10, (buses - buses // 5 - buses * 3 // 10) // 2
    for bus in range(1, trunk):
        parent = bus - 1 if draw.random() < 0.8 else draw.randrange(bus)
        if bus == trunk // 8:
            for phase in (1, 2, 3):
                script += [
                    f"New Transformer.reg{phase} phases=1 buses=[b{parent}.{phase} b{bus}.{phase}] kvs=[7.2 7.2]"
                    " kvas=[5000 5000] xhl=0.1",
                    f"New RegControl.reg{phase} transformer=reg{phase} winding=2 vreg=124 band=2 ptratio=60 delay=30",
                ]
            continue
        script.append(
            f"New Line.t{bus} bus1=b{parent} bus2=b{bus} linecode=trunk length={draw.uniform(0.03, 0.15):.3f}"
        )
        if bus % (trunk // 4) == 10:
            script += [
                f"New Capacitor.c{bus} bus1=b{bus} kv=12.47 kvar=450",
                f"New CapControl.c{bus} capacitor=c{bus} element=line.t{bus} type=kvar on=350 off=-250 delay=60",
            ]
    ends = []
    for index in range(laterals):
        parent = ends[-1] if ends and draw.random() < 0.8 else f"b{draw.randrange(trunk)}.{draw.randint(1, 3)}"
        ends.append(f"l{index}.{parent[-1]}")
        code, length_km = draw.choice(["overhead", "cable"]), draw.uniform(0.03, 0.15)
        script.append(f"New Line.l{index} bus1={parent} bus2={ends[-1]} linecode={code} length={length_km:.3f}")
    for index in range(services):
        pole, load_kw = draw.choice(ends), draw.uniform(0.5, 1.5) * 7000 / services
        low, house = f"x{index}.{pole[-1]}", f"h{index}.{pole[-1]}"
        script += [
            f"New Transformer.x{index} phases=1 buses=[{pole} {low}] kvs=[7.2 0.24] kvas=[25 25] xhl=2 %imag=0.5",
            f"New Line.s{index} bus1={low} bus2={house} linecode=service length=0.03",
            f"New Load.h{index} bus1={house} phases=1 kv=0.24 kw={load_kw:.2f} pf=0.93 model=4 cvrwatts=0.8 cvrvars=3"
            " vminpu=0.85 vmaxpu=1.1",
        ]
        if index < inverters:
            rated_kw = min(15, 1800 / inverters)
            script.append(f"New PVSystem.h{index} bus1={house} phases=1 kv=0.24 kva={rated_kw} pmpp={rated_kw}")
    return "\n".join([*script, "Set VoltageBases=[115 12.47 0.416]", "CalcVoltageBases", ""])
