"""Git revisions, the index, patch files and paths, as trees and changed lines."""
