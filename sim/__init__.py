"""The world: patients, recordings, device emulators, trials and the bench. It draws nothing."""
