"""What any of our processes needs: a watchdog, progress, timers and cores."""
