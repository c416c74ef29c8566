package manifest

type blockParser struct{}

func (*blockParser) convert([]byte) ([]byte, bool) { return nil, false }
