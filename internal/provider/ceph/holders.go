package ceph

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"unmoor.io/unmoor/internal/snapshot"
)

type client struct{ Address string }

// clientList is an array, or in old releases an object. It stays nil unless Ceph printed one.
type clientList []client

func (l *clientList) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("{")) {
		return json.Unmarshal(data, (*[]client)(l))
	}
	var byID map[string]client
	err := json.Unmarshal(data, &byID)
	*l = clientList{}
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		*l = append(*l, byID[id])
	}
	return err
}

// holders returns the image's watchers and lock owners, by IP address.
func (p programs) holders(ctx context.Context, img image) ([]snapshot.Holder, error) {
	var status struct{ Watchers clientList }
	if err := p.rbd(ctx, &status, img, "status"); err != nil {
		return nil, err
	}
	var lockers clientList
	if err := p.rbd(ctx, &lockers, img, "lock", "list"); err != nil {
		return nil, err
	}
	if status.Watchers == nil || lockers == nil {
		return nil, errors.New("rbd printed no list of watchers or of locks")
	}
	var holders []snapshot.Holder
	for i, c := range slices.Concat(status.Watchers, lockers) {
		e, err := parseEntity(c.Address)
		if err != nil {
			return nil, err
		}
		holder := snapshot.Holder{Address: e.ip.String(), State: snapshot.Session}
		if i >= len(status.Watchers) {
			holder.State = snapshot.Lock
		}
		if !slices.Contains(holders, holder) {
			holders = append(holders, holder)
		}
	}
	return holders, nil
}
