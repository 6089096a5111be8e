package allocfile

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/patchbench/patchbench/schedcore"
)

// settings maps an element's name to the function that stores its text.
type settings map[string]func(text string) error

func (f *File) queueSettings(c *schedcore.QueueConfig) settings {
	return settings{
		"minResources":                 required(&c.Min, f.resourceParser(0)),
		"maxResources":                 required(&c.Max, f.resourceParser(schedcore.Unbounded)),
		"weight":                       optional(&c.Weight, parseAmount),
		"schedulingPolicy":             required(&c.Policy, schedcore.ParsePolicy),
		"schedulingMode":               required(&c.Policy, schedcore.ParsePolicy),
		"maxRunningApps":               optional(&c.MaxRunningApps, parseCount),
		"maxAMShare":                   optional(&c.MaxAMShare, parseMasterShare),
		"minSharePreemptionTimeout":    optional(&c.MinShareTimeout, parseSeconds),
		"fairSharePreemptionTimeout":   optional(&c.FairShareTimeout, parseSeconds),
		"fairSharePreemptionThreshold": optional(&c.FairShareThreshold, parseNumber),
	}
}

func (f *File) defaultSettings() settings {
	defaults := f.queueSettings(&f.Allocations.Defaults)
	return settings{
		"defaultQueueSchedulingPolicy":        required(&f.Allocations.Defaults.Policy, parseDefaultPolicy),
		"queueMaxAppsDefault":                 defaults["maxRunningApps"],
		"queueMaxResourcesDefault":            defaults["maxResources"],
		"queueMaxAMShareDefault":              defaults["maxAMShare"],
		"defaultMinSharePreemptionTimeout":    defaults["minSharePreemptionTimeout"],
		"defaultFairSharePreemptionTimeout":   defaults["fairSharePreemptionTimeout"],
		"defaultFairSharePreemptionThreshold": defaults["fairSharePreemptionThreshold"],
		"userMaxAppsDefault":                  optional(&f.Allocations.DefaultUserMaxApps, parseCount),
	}
}

func required[T any](field *T, parse func(string) (T, error)) func(string) error {
	return func(text string) (err error) {
		*field, err = parse(text)
		return err
	}
}

func optional[T any](field **T, parse func(string) (T, error)) func(string) error {
	return func(text string) error {
		*field = new(T)
		return required(*field, parse)(text)
	}
}

func (f *File) resourceParser(missing int64) func(string) (schedcore.Resource, error) {
	return func(text string) (schedcore.Resource, error) { return f.dims.Parse(text, missing) }
}

func parseDefaultPolicy(text string) (schedcore.Policy, error) {
	policy, err := schedcore.ParsePolicy(text)
	if policy == schedcore.FIFO {
		return 0, errors.New("fifo cannot be the default, since it is for leaf queues only")
	}
	return policy, err
}

func parseNumber(text string) (float64, error) {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		return 0, fmt.Errorf("%q is not a number such as 0.5", text)
	}
	return n, nil
}

func parseAmount(text string) (float64, error) {
	n, err := parseNumber(text)
	if n < 0 {
		return 0, fmt.Errorf("%s is negative", text)
	}
	return n, err
}

func parseMasterShare(text string) (float64, error) {
	if n, _ := parseNumber(text); n == -1 {
		return n, nil
	}
	return parseAmount(text)
}

func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return 0, fmt.Errorf("%q is not a whole number of 0 or more", text)
	}
	return n, nil
}

// parseSeconds saturates, since files write "never" as a very large number.
func parseSeconds(text string) (time.Duration, error) {
	seconds, err := parseAmount(text)
	if nanoseconds := seconds * float64(time.Second); nanoseconds < math.MaxInt64 {
		return time.Duration(nanoseconds), err
	}
	return math.MaxInt64, err
}
