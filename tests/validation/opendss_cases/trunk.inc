! A substation and three sections of a 12.47 kV feeder, on which most cases build.
New Circuit.case basekv=69 pu=1.02 angle=10 mvasc3=900 mvasc1=700
New Transformer.sub buses=[sourcebus head] conns=[delta wye] kvs=[69 12.47] kvas=[10000 10000] xhl=8 %loadloss=0.6
New Linecode.open_wire nphases=3 units=km rmatrix=[.29 | .10 .28 | .09 .10 .29] xmatrix=[.66 | .31 .64 | .24 .26 .65]
~ cmatrix=[9.3 | -3.0 9.8 | -1.2 -1.9 8.9]
New Line.first bus1=head bus2=near linecode=open_wire length=2 units=km
New Line.second bus1=near bus2=mid linecode=open_wire length=3 units=km
New Line.third bus1=mid bus2=far linecode=open_wire length=2 units=km
New Load.near bus1=near kv=12.47 kw=900 pf=0.92
New Load.mid bus1=mid.2 phases=1 kv=7.2 kw=300 pf=0.95
New Load.far bus1=far kv=12.47 conn=delta kw=1200 pf=0.9
