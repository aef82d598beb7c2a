"""Moving a fitted regressor to another atlas. Use it through `BrainAgeModel.transfer`."""
