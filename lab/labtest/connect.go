package labtest

// Connect gives unmoor access to the scenario's cloud and Ceph. Until then it has no credentials.
func (s *Scenario) Connect() {
	s.t.Helper()
	env, err := s.ServeProviders(s.t.Context())
	s.Must(err)
	s.Env = append(s.Env, env...)
}
