package main

import "testing"

func TestEveryGuardIsWhereTheListSays(t *testing.T) {
	for _, g := range allGuards() {
		if _, err := g.without("../.."); err != nil {
			t.Errorf("%s: %v", g.name, err)
		}
	}
}
