package schedcore

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Dimensions names the amounts in a [Resource].
type Dimensions []string

// NewDimensions returns memory-mb and vcores, followed by the extra names.
func NewDimensions(extra ...string) Dimensions {
	return append(Dimensions{"memory-mb", "vcores"}, extra...)
}

var (
	amountThenUnit = regexp.MustCompile(`(?i)(?:^|[\s,])(\d+)(?:\.0*)?\s*(mb|vcores)\b`)
	nameThenAmount = regexp.MustCompile(`(?:^|[\s,])([^\s,=]+)\s*=\s*(\d+)\b`)
)

// Parse reads "2048 mb, 4 vcores" or "memory-mb=2048, vcores=4, gpu=1", in any
// order and case. The first form needs both its parts. Dimensions that the text
// does not name get the amount missing: 0, or [Unbounded] for a limit.
func (dims Dimensions) Parse(text string, missing int64) (Resource, error) {
	text = strings.Join(strings.Fields(text), " ") // pasted text can hold no-break spaces
	pattern, nameAt, amountAt := amountThenUnit, 2, 1
	if strings.Contains(text, "=") {
		pattern, nameAt, amountAt = nameThenAmount, 1, 2
	}
	parts := pattern.FindAllStringSubmatch(text, -1)
	rest := strings.Trim(pattern.ReplaceAllString(text, ""), ", ")
	if rest != "" || pattern == amountThenUnit && len(parts) < 2 {
		return nil, fmt.Errorf(`%q is not of the form "2048 mb, 4 vcores" or "memory-mb=2048, vcores=4"`, text)
	}
	r := dims.filled(missing)
	seen := make([]bool, len(dims))
	for _, part := range parts {
		name := part[nameAt]
		if strings.EqualFold(name, "mb") {
			name = dims[Memory]
		}
		d := slices.IndexFunc(dims, func(known string) bool { return strings.EqualFold(known, name) })
		if d < 0 {
			return nil, fmt.Errorf("%q names %s, but the cluster has only %s", text, name, strings.Join(dims, ", "))
		}
		if seen[d] {
			return nil, fmt.Errorf("%q gives %s twice", text, name)
		}
		amount, err := strconv.ParseInt(part[amountAt], 10, 64)
		if err != nil {
			return nil, fmt.Errorf("%q has too large an amount of %s", text, name)
		}
		r[d], seen[d] = amount, true
	}
	return r, nil
}

func (dims Dimensions) validate() error {
	if len(dims) < 2 || !slices.Equal(dims[:2], NewDimensions()) {
		return fmt.Errorf("dimensions %q do not start with memory-mb and vcores; use NewDimensions", dims)
	}
	for d, name := range dims {
		if name == "" || slices.Index(dims, name) != d {
			return fmt.Errorf("dimension name %q is empty or repeated", name)
		}
	}
	return nil
}

// check reports why r cannot be an amount of these dimensions.
func (dims Dimensions) check(r Resource) error {
	if len(r) > len(dims) {
		return fmt.Errorf("%d amounts given for %d dimensions (%s)", len(r), len(dims), strings.Join(dims, ", "))
	}
	for d, amount := range r {
		if amount < 0 {
			return fmt.Errorf("%s is negative: %d", dims[d], amount)
		}
	}
	return nil
}

// complete returns a copy of r with every dimension present.
func (dims Dimensions) complete(r Resource, missing int64) Resource {
	whole := dims.filled(missing)
	copy(whole, r)
	return whole
}

func (dims Dimensions) filled(amount int64) Resource {
	r := make(Resource, len(dims))
	r.fill(amount)
	return r
}
