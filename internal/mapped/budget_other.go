//go:build !linux

package mapped

// Budget returns how much anonymous memory working arrays may take.
func Budget() int64 { return defaultBudget }
