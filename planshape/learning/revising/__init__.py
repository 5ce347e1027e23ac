"""Training that corrects its model as it goes. The reasoning itself is in `planshape.revision`."""
