"""The fault campaign: every device fault in every scenario, judged by the safety rules."""
