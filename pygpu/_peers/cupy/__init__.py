"""What pygpu.cupy and pygpu.cupyx are made of."""
