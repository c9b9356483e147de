package pattern

import (
	"fmt"
	"regexp/syntax"
	"slices"
)

// maxStates bounds a search. Real rules need a few hundred.
const maxStates = 20_000

// Overlap finds a shortest name that both regular expressions match, and none
// of the excluded ones. If they are too involved to tell, it says that there is one.
func Overlap(a, b string, excluded []string) (example string, found bool) {
	start := search{}
	for _, expression := range append([]string{a, b}, excluded...) {
		start.machines = append(start.machines, newMachine(expression))
	}
	alphabet, seen := start.alphabet(), map[string]bool{}
	for queue := []search{start}; len(queue) > 0; queue = queue[1:] {
		s := queue[0]
		if s.machines[0].accepts() && s.machines[1].accepts() && !slices.ContainsFunc(s.machines[2:], machine.accepts) ||
			len(seen) > maxStates {
			return s.name, true
		}
		for _, r := range alphabet {
			if next, key, alive := s.step(r); alive && !seen[key] {
				seen[key], queue = true, append(queue, next)
			}
		}
	}
	return "", false
}

// search is where each machine stands after reading a name.
type search struct {
	name     string
	machines []machine
}

func (s search) step(r rune) (next search, key string, alive bool) {
	next.name = s.name + string(r)
	for i, m := range s.machines {
		m = m.step(r)
		if i < 2 && len(m.at) == 0 {
			return search{}, "", false
		}
		next.machines, key = append(next.machines, m), key+fmt.Sprint(m.at)
	}
	return next, key, true
}

// alphabet has a character from each range that the machines tell apart.
func (s search) alphabet() []rune {
	var bounds []rune
	for _, m := range s.machines {
		for _, instruction := range m.Inst {
			for _, r := range instruction.Rune {
				bounds = append(bounds, r, r+1)
			}
		}
	}
	slices.Sort(bounds)
	return append([]rune{'x'}, slices.Compact(bounds)...) // An example is made of the first that will do.
}

// machine is an expression's automaton, with the states that it may be in.
type machine struct {
	*syntax.Prog
	at []uint32
}

func newMachine(expression string) machine {
	// Both steps succeed for an expression that this package has made.
	parsed, _ := syntax.Parse(expression, syntax.Perl)
	program, _ := syntax.Compile(parsed.Simplify())
	m := machine{Prog: program}
	m.enter(uint32(program.Start))
	return m
}

func (m *machine) enter(state uint32) {
	i, entered := slices.BinarySearch(m.at, state)
	if entered {
		return
	}
	m.at = slices.Insert(m.at, i, state)
	switch instruction := m.Inst[state]; instruction.Op {
	case syntax.InstAlt, syntax.InstAltMatch:
		m.enter(instruction.Arg)
		m.enter(instruction.Out)
	case syntax.InstCapture, syntax.InstNop:
		m.enter(instruction.Out)
	}
}

func (m machine) step(r rune) machine {
	next := machine{Prog: m.Prog}
	for _, state := range m.at {
		if instruction := &m.Inst[state]; instruction.MatchRune(r) {
			next.enter(instruction.Out)
		}
	}
	return next
}

func (m machine) accepts() bool {
	return slices.ContainsFunc(m.at, func(state uint32) bool { return m.Inst[state].Op == syntax.InstMatch })
}
