package template

import "strings"

// outputCost allows for the growth of the buffer, and for noting where the text came from.
func outputCost(length int) cost {
	if length == 0 {
		return cost{}
	}
	return cost{steps: float64(length) / 256, memory: 3*float64(length) + bytesPerItem}
}

// compileCost prices parsing and instrumenting a template, by its actions and the words in them.
func compileCost(source string, options Options) cost {
	const (
		bytesPerAction = 800
		bytesPerWord   = 200
		// A tree this small is garbage before it matters, as that of a transform is for each key.
		freeBytes = 16 << 10
	)
	var actions, words float64
	for _, rest, found := strings.Cut(source, options.LeftDelimiter); found; _, rest, found = strings.Cut(rest, options.LeftDelimiter) {
		for actions++; rest != "" && !strings.HasPrefix(rest, options.RightDelimiter); words++ {
			rest = strings.TrimLeft(afterWord(rest, options.RightDelimiter), " \t\r\n")
		}
	}
	size := float64(len(source))
	return cost{steps: 20 + size/bytesPerStep + 8*actions + 2*words, memory: max(0, size+bytesPerAction*actions+bytesPerWord*words-freeBytes)}
}

// afterWord skips one comment, string, name or sign of an action. A delimiter inside a comment or string ends nothing.
func afterWord(text, rightDelimiter string) string {
	if comment, isComment := strings.CutPrefix(text, "/*"); isComment {
		_, rest, _ := strings.Cut(comment, "*/")
		return rest
	}
	end := 1
	if quote := text[0]; quote == '"' || quote == '\'' || quote == '`' {
		for ; end < len(text) && text[end] != quote; end++ {
			if text[end] == '\\' && quote != '`' {
				end++
			}
		}
		return text[min(end+1, len(text)):]
	}
	for end < len(text) && isNameByte(text[end]) && !strings.HasPrefix(text[end:], rightDelimiter) {
		end++
	}
	return text[end:]
}

func isNameByte(char byte) bool {
	return char >= 0x80 || char == '_' || '0' <= char && char <= '9' || 'a' <= char|0x20 && char|0x20 <= 'z'
}
