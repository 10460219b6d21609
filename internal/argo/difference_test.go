package argo

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestADifferenceCoversEveryDestinationThatLeadsElsewhere(t *testing.T) {
	known := func(clusters ...Cluster) *Destinations {
		d := &Destinations{servers: map[string]*Target{}, serversByName: map[string][]string{}}
		for _, cluster := range append(clusters, Cluster{Name: "steady", Server: "https://steady"}) {
			d.add(cluster)
		}
		return d
	}
	east := Cluster{Name: "east", Server: "https://east"}
	states := []*Destinations{
		known(), known(east), known(Cluster{Name: "east", Server: "https://east", Version: 2}),
		known(Cluster{Name: "east", Server: "https://west"}), known(Cluster{Name: "west", Server: "https://east/"}),
		known(east, Cluster{Name: "east", Server: "https://west"}), known(east, Cluster{Name: "west", Server: "https://east", Version: 2}),
	}
	for i, before := range states {
		assert.Nil(t, before.Difference(before))
		for j, now := range states {
			differs := now.Difference(before)
			if i == j {
				continue
			}
			for _, to := range []Destination{{Name: "east"}, {Name: "west"}, {Server: "https://east/"}, {Server: "https://west"}} {
				same := before.Resolve(to) == now.Resolve(to) && assert.ObjectsAreEqual(before.Check(to), now.Check(to))
				assert.True(t, same || differs(to), "%v from state %d to %d", to, i, j)
			}
			assert.False(t, differs(Destination{Name: "steady"}) || differs(Destination{Server: "https://steady"}))
		}
	}
}
