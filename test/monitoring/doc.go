// Package monitoring tests the chart's alert rules and dashboard.
package monitoring
