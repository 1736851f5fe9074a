"""SpO2 from instantaneous samples of the PPG and of respiration."""
