"""The accounting files of PBS Pro, OpenPBS, Torque, LSF and Grid Engine."""
