package simulation

import "fmt"

// mark is a fault or a rare path, whose hits are counted.
type mark int

type markInfo struct {
	name string
	// rate is a fault's usual chance at each opportunity. A seed turns it off, down or up.
	rate float64
	// suite is the one that must hit it.
	suite Suite
}

var marks []markInfo

func fault(name string, rate float64) mark {
	marks = append(marks, markInfo{"fault: " + name, rate, Orders})
	return mark(len(marks) - 1)
}

func path(name string) mark {
	marks = append(marks, markInfo{name: "path: " + name, suite: Orders})
	return mark(len(marks) - 1)
}

// ofBilling moves a mark to the suite of subscriptions, which also suffers the faults of the other.
func ofBilling(m mark) mark {
	marks[m].suite = Subscriptions
	return m
}

// Tally counts how often each fault and each rare path was really hit.
type Tally []int

func (t Tally) String() (lines string) {
	for i, count := range t {
		if count > 0 {
			lines += fmt.Sprintf("%12d  %s\n", count, marks[i].name)
		}
	}
	return lines
}

// Missed names what was never hit, and so was not tested.
func (t Tally) Missed(suite Suite) (names []string) {
	for i, count := range t {
		if count == 0 && marks[i].suite == suite {
			names = append(names, marks[i].name)
		}
	}
	return names
}

func (w *world) count(m mark) {
	w.Tally[m]++
	w.note("*", marks[m].name, "")
}

func (w *world) countIf(hit bool, m mark) {
	if hit {
		w.count(m)
	}
}
