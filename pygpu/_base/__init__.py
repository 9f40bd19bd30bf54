"""What every other floor stands on: errors, devices, arguments, conversion and exchange."""
