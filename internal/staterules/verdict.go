package staterules

// Outcome is a truth value of Kleene's logic. In this order, "and" is the least of its parts and "or" the greatest.
type Outcome int

// The zero Outcome is the one that changes nothing.
const (
	Offends Outcome = iota - 1
	Undecided
	Complies
)

// Verdict is what a rule says of an object.
type Verdict struct {
	Outcome Outcome
	// Reason names the pattern at fault. It holds no value, of the object or of the rule.
	Reason string
}

func outcomeOf(holds bool) Outcome {
	if holds {
		return Complies
	}
	return Offends
}

func (o Outcome) not() Outcome { return -o }
